export function Swatch({ colour }: { colour: string }) {
  return <span class="swatch" style={{ background: colour }} />;
}
