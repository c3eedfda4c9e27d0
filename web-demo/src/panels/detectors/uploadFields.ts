export const LONGEST_NAME = 96;

/** A name that the server accepts, from a file's. */
export function suggestName(fileName: string): string {
  const plain = fileName.replace(/\.onnx$/i, '').replace(/[^\w.-]+/g, '-');
  return plain.replace(/^[.-]+|-+$/g, '').slice(0, LONGEST_NAME) || 'detector';
}

/** Labels with commas or line breaks between. A blank one keeps its place, since places are class numbers. */
export function parseLabels(text: string): string[] | undefined {
  if (!text.trim()) return undefined;
  return text
    .trim()
    .replace(/,$/, '')
    .split(/,?[ \t]*\n|,/)
    .map((label) => label.trim());
}
