import { signal } from '@preact/signals';

export const isPageVisible = signal(!document.hidden);
document.addEventListener('visibilitychange', () => (isPageVisible.value = !document.hidden));
