import { afterEach, expect, test, vi } from 'vitest';
import { KeptValues } from '../src/state/browser/kept.ts';

function setUp() {
  const items = new Map<string, string>();
  const storage: Storage = {
    get length() {
      return items.size;
    },
    key: (index) => [...items.keys()][index] ?? null,
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, text) => void items.set(key, text),
    removeItem: (key) => void items.delete(key),
    clear: () => items.clear(),
  };
  return { items, storage, loadPage: () => new KeptValues(() => storage) };
}

afterEach(() => vi.useRealTimers());

test('a value comes back for its owner only, and takes no room once it is as it began', () => {
  const { items, loadPage } = setUp();
  loadPage().of('a')('label', '').value = 'cat';
  const page = loadPage();
  expect(page.of('b')('label', '').value).toBe('');
  expect(page.of('a')('label', '').value).toBe('cat');
  page.of('a')('label', '').value = '';
  expect(items.size).toBe(0);
});

test("another tab's change is taken over, and not written back", () => {
  const { items, storage, loadPage } = setUp();
  const [first, second] = [loadPage(), loadPage()];
  const label = second.of('a')('label', '');
  first.of('a')('label', '').value = 'cat';
  const setItem = vi.spyOn(storage, 'setItem');
  for (const key of items.keys()) second.reload(key);
  expect(label.value).toBe('cat');
  expect(setItem).not.toHaveBeenCalled();
});

test('without storage a value lasts for the page, which knows that a reload would lose it', () => {
  const page = new KeptValues(() => {
    throw new Error('forbidden');
  });
  page.of('a')('label', '').value = 'cat';
  expect([page.of('a')('label', '').value, page.hasUnstored]).toEqual(['cat', true]);
  page.of('a')('label', '').value = '';
  expect(page.hasUnstored).toBe(false);
});

test("old, broken and deleted owners' values go, and other programs' stay", () => {
  vi.useFakeTimers();
  const { items, loadPage } = setUp();
  loadPage().of('broken')('label', '').value = 'cat';
  for (const key of items.keys()) items.set(key, '{');
  expect(loadPage().of('broken')('label', '').value).toBe('');
  items.set('theirs', 'x');
  loadPage().of('old')('label', '').value = 'cat';
  vi.advanceTimersByTime(31 * 24 * 3600 * 1000);
  const page = loadPage();
  for (const owner of ['deleted:1', 'new']) page.of(owner)('label', '').value = 'cat';
  page.forgetOld();
  page.forget('deleted');
  expect([...items.keys()]).toEqual(['theirs', expect.stringContaining(':new:')]);
});
