const TYPED_INTO = 'dialog, textarea, select, input:not([type=range], [type=checkbox])';
const PRESSED_BY_SPACE = 'button, summary, [type=checkbox]';
/** The scrub bar leaves its keys to the viewer, whose steps are exact. */
const MOVED_BY_ARROWS = '.score-slider';

/** Such as `ArrowLeft`, `i` or `Ctrl+z`. Command counts as Ctrl. */
export function keyName({ key, ctrlKey, metaKey, altKey }: KeyboardEvent): string {
  return `${ctrlKey || metaKey ? 'Ctrl+' : ''}${altKey ? 'Alt+' : ''}${key.length === 1 ? key.toLowerCase() : key}`;
}

/** Whether the focused control has its own use for the key. */
export function isTaken({ key, target, defaultPrevented }: KeyboardEvent): boolean {
  const isIn = (selector: string) => target instanceof Element && target.closest(selector) !== null;
  if (defaultPrevented || isIn(TYPED_INTO)) return true;
  return key === ' ' ? isIn(PRESSED_BY_SPACE) : /^(Arrow|Home|End)/.test(key) && isIn(MOVED_BY_ARROWS);
}
