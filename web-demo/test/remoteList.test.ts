import { expect, test, vi } from 'vitest';
import { disconnectedError, FramewireError, type ListPage } from '../src/client/index.ts';
import { PAGE_SIZE, RemoteList } from '../src/state/server/remoteList.ts';

interface Item {
  id: string;
  name?: string;
}

const notFound = () => new FramewireError('not_found', 'there is no such item');

/** `whileAnswering` runs after an answer is fixed and before it arrives. */
function setUp(count: number) {
  const server = {
    items: Array.from({ length: count }, (_, index): Item => ({ id: String(index) })),
    whileAnswering: vi.fn<() => void>(),
    remove: (id: string) => void (server.items = server.items.filter((item) => item.id !== id)),
  };
  const answer = async <T>(value: T | undefined): Promise<T> => {
    await Promise.resolve();
    server.whileAnswering();
    if (value === undefined) throw notFound();
    return value;
  };
  const routes = {
    list: vi.fn(({ limit = Infinity, after }: ListPage) => {
      const start = server.items.findIndex(({ id }) => id === after) + 1;
      return answer(after !== undefined && start === 0 ? undefined : server.items.slice(start, start + limit));
    }),
    get: vi.fn((id: string) => answer(server.items.find((item) => item.id === id))),
  };
  const list = new RemoteList(routes);
  return { server, routes, list, shown: () => [...list.byId.value.values()] };
}

test.each([0, 1, PAGE_SIZE, 2 * PAGE_SIZE + 1])('a list of %i items is loaded whole', async (count) => {
  const { server, routes, list, shown } = setUp(count);
  await list.refresh();
  expect(shown()).toEqual(server.items);
  expect(routes.list).toHaveBeenCalledTimes(Math.floor(count / PAGE_SIZE) + 1);
});

test('the first page shows early, the rest at the end, and a second load never shows fewer', async () => {
  const count = 2 * PAGE_SIZE + 1;
  const { server, list } = setUp(count);
  const shownCounts: number[] = [];
  server.whileAnswering.mockImplementation(() => shownCounts.push(list.byId.value.size));
  await list.refresh();
  await list.refresh();
  expect(shownCounts).toEqual([0, PAGE_SIZE, PAGE_SIZE, count, count, count]);
});

test('a burst of changes fetches each changed item once, and no page', async () => {
  const { server, routes, list, shown } = setUp(3);
  await list.refresh();
  server.items = [{ id: '0', name: 'changed' }, { id: '2' }, { id: '3' }];
  await Promise.all(['0', '1', '0', '3', '0'].map(list.refreshItem));
  expect(shown()).toEqual(server.items);
  expect(routes.get.mock.calls.flat()).toEqual(['0', '1', '3']);
  expect(routes.list).toHaveBeenCalledOnce();
});

test.each(['page', 'item'])('a deletion wins over the %s that was on its way', async (answer) => {
  const { server, list, shown } = setUp(1);
  let applied: Promise<void> | undefined;
  server.whileAnswering.mockImplementationOnce(() => {
    server.remove('0');
    applied = list.refreshItem('0');
  });
  await (answer === 'page' ? list.refresh() : list.refreshItem('0'));
  await applied;
  expect(shown()).toEqual([]);
});

test('a load starts again when the item that it was to follow is deleted', async () => {
  const { server, list, shown } = setUp(PAGE_SIZE + 2);
  server.whileAnswering.mockImplementationOnce(() => server.remove(String(PAGE_SIZE - 1)));
  await list.refresh();
  expect(shown()).toEqual(server.items);
  expect(list.failure.value).toBeUndefined();
});

test('a load that keeps losing its place gives up, and says so', async () => {
  const { server, routes, list } = setUp(PAGE_SIZE);
  routes.list.mockImplementation(({ after }) => (after ? Promise.reject(notFound()) : Promise.resolve(server.items)));
  await list.refresh();
  expect(list.failure.value).toBe(notFound().message);
  expect(list.isComplete.value).toBe(false);
});

test('a change that cannot be fetched is picked up from the whole list', async () => {
  const { server, routes, list, shown } = setUp(2);
  await list.refresh();
  server.remove('0');
  routes.get.mockRejectedValueOnce(disconnectedError());
  await list.refreshItem('0');
  expect(shown()).toEqual([{ id: '1' }]);
});
