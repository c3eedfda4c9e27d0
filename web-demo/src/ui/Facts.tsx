import type { ComponentChildren } from 'preact';

/** Names beside values. A row without a value is left out. */
export function Facts({ rows }: { rows: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(rows).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
