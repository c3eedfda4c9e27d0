import { models, type ModelView } from '../state/server/models.ts';
import { formatBytes } from '../ui/format.ts';
import { ProgressBar } from '../ui/ProgressBar.tsx';

function ModelLine({ model, state, done, total, failure }: ModelView) {
  if (state === 'failed') {
    return (
      <span class="model-line error-text" role="alert">
        {model} is unavailable. {failure}
      </span>
    );
  }
  if (state !== 'downloading' && state !== 'loading') return null;
  const label = `${state === 'downloading' ? 'Downloading' : 'Loading'} ${model}`;
  // A bar that rests at nothing looks stuck.
  const knownTotal = done > 0 ? total : 0;
  return (
    <span class="model-line">
      <span class="ellipsis">{label}</span>
      <ProgressBar label={label} done={done} total={knownTotal} />
      {knownTotal > 0 && <span class="numeric">{`${formatBytes(done)} of ${formatBytes(total)}`}</span>}
    </span>
  );
}

export function ModelProgress() {
  return (
    <>
      {Object.values(models.value).map((status) => (
        <ModelLine key={status.model} {...status} />
      ))}
    </>
  );
}
