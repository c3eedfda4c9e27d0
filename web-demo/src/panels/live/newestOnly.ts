/** Works on one item at a time. Of those that come meanwhile, only the newest is kept. Failures are skipped. */
export function newestOnly<Item>(work: (item: Item) => Promise<void>): (item: Item) => void {
  let waiting: { item: Item } | undefined;
  let isBusy = false;
  const drain = async () => {
    isBusy = true;
    while (waiting) {
      const { item } = waiting;
      waiting = undefined;
      await work(item).catch(() => undefined);
    }
    isBusy = false;
  };
  return (item) => {
    waiting = { item };
    if (!isBusy) void drain();
  };
}
