import { computed, signal } from '@preact/signals';
import { hasCode, type ListPage } from '../../client/index.ts';
import { Remote } from './remote.ts';

export const PAGE_SIZE = 500;
/** Browsers allow six connections to a host, and playback needs some. */
const ITEMS_AT_ONCE = 4;
const MAX_RESTARTS = 5;

export interface ListRoutes<T> {
  list: (page: ListPage) => Promise<T[]>;
  get: (id: string) => Promise<T>;
}

/** A long list on the server. It is loaded in pages, and then kept up to date one item at a time. */
export class RemoteList<T extends { id: string }> {
  /** It shows a load's first page and then its outcome, so that what is on screen does not move with each page. */
  readonly byId = signal<ReadonlyMap<string, T>>(new Map());
  private readonly wholeList = new Remote(() => this.loadPages().then(() => true));
  /** Until then, an item that is absent may still exist. */
  readonly isComplete = computed(() => this.wholeList.data.value ?? false);
  readonly failure = this.wholeList.failure;
  readonly refresh = this.wholeList.refresh;

  private readonly items = new Map<string, T>();
  private readonly staleIds = new Set<string>();
  private queuedItems: Promise<void> | undefined;
  /** The items that the running load has not come across yet. */
  private unseenIds = new Set<string>();
  private lastFetch: Promise<unknown> = Promise.resolve();

  constructor(private readonly routes: ListRoutes<T>) {}

  /** Resolves once `byId` shows the item as it is now. A burst of changes to one item shares a request. */
  readonly refreshItem = (id: string): Promise<void> => {
    this.staleIds.add(id);
    // The change must not be lost, and a failure of the whole list is shown with a way to try again.
    return (this.queuedItems ??= this.enqueue(() => this.loadStaleItems()).catch(this.refresh));
  };

  /** Pages and single items take turns, so an old answer never replaces a newer. */
  private enqueue<R>(fetch: () => Promise<R>): Promise<R> {
    const result = this.lastFetch.then(fetch);
    this.lastFetch = result.catch(() => undefined);
    return result;
  }

  private async loadPages(restarts = 0): Promise<void> {
    this.unseenIds = new Set(this.items.keys());
    let after: string | undefined;
    try {
      do after = await this.enqueue(() => this.loadPage(after));
      while (after !== undefined);
    } catch (error) {
      // The item that the page was to follow has been deleted.
      if (after !== undefined && hasCode(error, 'not_found') && restarts < MAX_RESTARTS) {
        return this.loadPages(restarts + 1);
      }
      throw error;
    }
  }

  /** Gives the id that the next page follows, if there is one. */
  private async loadPage(after: string | undefined): Promise<string | undefined> {
    const page = await this.routes.list({ limit: PAGE_SIZE, after });
    const isLast = page.length !== PAGE_SIZE;
    this.apply(page, isLast ? this.unseenIds : []);
    if (after === undefined || isLast) this.byId.value = new Map(this.items);
    return isLast ? undefined : page.at(-1)?.id;
  }

  private async loadStaleItems(): Promise<void> {
    const ids = [...this.staleIds];
    this.staleIds.clear();
    this.queuedItems = undefined;
    const found: T[] = [];
    const deletedIds: string[] = [];
    const load = async (id: string) => {
      try {
        found.push(await this.routes.get(id));
      } catch (error) {
        if (!hasCode(error, 'not_found')) throw error;
        deletedIds.push(id);
      }
    };
    while (ids.length > 0) await Promise.all(ids.splice(0, ITEMS_AT_ONCE).map(load));
    this.apply(found, deletedIds);
    this.byId.value = new Map(this.items);
  }

  private apply(found: T[], deletedIds: Iterable<string>): void {
    for (const item of found) {
      this.items.set(item.id, item);
      this.unseenIds.delete(item.id);
    }
    for (const id of deletedIds) this.items.delete(id);
  }
}
