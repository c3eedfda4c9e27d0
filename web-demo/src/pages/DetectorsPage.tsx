import { AddDetector } from '../panels/detectors/AddDetector.tsx';
import { DetectorCard } from '../panels/detectors/DetectorCard.tsx';
import '../panels/detectors/detectors.css';
import { useRemote } from '../state/server/remote.ts';
import { http, isViewOnly } from '../state/server/server.ts';
import { Failure } from '../ui/Callout.tsx';

export function DetectorsPage() {
  const { data, failure, refresh } = useRemote(() => http.listDetectors());
  return (
    <main class="page detectors-page stack">
      <div class="row wrap">
        <h1 class="grow">Detectors</h1>
        {!isViewOnly.value && <AddDetector onAdded={refresh} />}
      </div>
      {!isViewOnly.value && (
        <p class="muted">
          Upload an ONNX file that Ultralytics YOLO, RF-DETR, RT-DETR or D-FINE exported. Then choose it when you
          analyze a file, or on a live source's page.
        </p>
      )}
      <Failure message={failure.value} onRetry={() => void refresh()} />
      {!data.value && !failure.value && <p class="muted">Loading…</p>}
      <ul class="stack" aria-label="Detectors">
        {data.value?.map((detector) => (
          <DetectorCard key={detector.name} detector={detector} onDeleted={refresh} />
        ))}
      </ul>
    </main>
  );
}
