/**
 * Makes a double click on a button or a link count once. Its second click would hit whatever the first one
 * moved under the pointer, such as the next row's bin or a dialog's Delete.
 * Buttons that are meant to be pressed in quick succession have `data-repeats`.
 */
export function ignoreDoubleClicks(): void {
  const onClick = (event: MouseEvent) => {
    const control = event.target instanceof Element ? event.target.closest('button, a') : null;
    if (event.detail < 2 || !control || control.hasAttribute('data-repeats')) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', onClick, { capture: true });
}
