import type { AnalysisOptions, FrameRange, Job, Media } from '../../client/index.ts';
import { loadFrameTimes } from '../../state/library/library.ts';
import { useRemote } from '../../state/server/remote.ts';
import { http, socket } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import './analyze.css';
import { AnalyzeForm } from './AnalyzeForm.tsx';
import { analysisSettingsOf } from './describe.ts';

const DEFAULT_PRESET = 'balanced';

interface Props {
  media: Media;
  /** A waiting job to edit, rather than queue a new one. */
  job?: Job;
  range?: Partial<FrameRange>;
  onQueued?: (layer: string) => unknown;
  onClose: () => void;
}

export function AnalyzeDialog({ media, job, range = {}, onQueued, onClose }: Props) {
  const { data, failure, refresh } = useRemote(async () => {
    const [presets, detectors, times] = await Promise.all([
      http.listPresets(),
      http.listDetectors(),
      loadFrameTimes(media),
    ]);
    return { presets, detectors, times };
  });
  const catalogue = data.value;
  const defaultPreset = catalogue?.presets.find(({ name }) => name === DEFAULT_PRESET);
  const settings = job && analysisSettingsOf(job);
  const submit = async (options: AnalysisOptions) => {
    if (job) {
      await socket.request('job.update', { job: job.id, ...options });
    } else {
      const { layer } = await socket.request('analyze', { media: media.id, ...options });
      await onQueued?.(layer);
    }
    onClose();
  };
  return (
    <Dialog title={`${job ? 'Edit the analysis of' : 'Analyze'} ${media.name}`} onClose={onClose}>
      <Failure message={failure.value} onRetry={() => void refresh()} />
      {catalogue && defaultPreset && (
        <AnalyzeForm
          catalogue={catalogue}
          defaultPreset={defaultPreset}
          settings={settings}
          initialRange={settings ? { first: settings.first, last: settings.last } : range}
          reloadPresets={refresh}
          submit={submit}
        />
      )}
    </Dialog>
  );
}
