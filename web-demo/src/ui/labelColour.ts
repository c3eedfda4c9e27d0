const PALETTE = ['#4cc2ff', '#ff9f45', '#3ecf8e', '#f472d0', '#f5dd4b', '#a78bfa', '#ff7b7b', '#45e0d8', '#b5e04b'];
/** Stronger than the labels' colours, among whose boxes they are drawn. */
const FOLLOWED_PALETTE = ['#3d8bff', '#19e34b', '#e14bff', '#00ffff'];

const slots = new Map<string, number>();

/** Tracked masks differ in colour even if they share a label. */
export function objectColour(rank: number): string {
  // The first colour is too like the clicked mask, which is drawn over them.
  return PALETTE[(rank + 1) % PALETTE.length] ?? 'white';
}

export function followedColour(track: number): string {
  return FOLLOWED_PALETTE[track % FOLLOWED_PALETTE.length] ?? 'white';
}

/** A label's colour comes from its name, unless another label has taken that colour and one is free. */
export function labelColour(label: string): string {
  let slot = slots.get(label);
  if (slot === undefined) {
    const wanted = [...label].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65_521, 0);
    const taken = new Set(slots.values());
    const choices = PALETTE.map((_, offset) => (wanted + offset) % PALETTE.length);
    slot = choices.find((choice) => !taken.has(choice)) ?? wanted % PALETTE.length;
    slots.set(label, slot);
  }
  return PALETTE[slot] ?? 'white';
}
