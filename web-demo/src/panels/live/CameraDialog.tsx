import { useEffect, useState } from 'preact/hooks';
import { startCamera } from '../../state/camera/cameras.ts';
import { listDevices, openDevice, releaseDevice } from '../../state/camera/devices.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import { Field } from '../../ui/Field.tsx';
import { messageOf } from '../../ui/format.ts';
import './camera.css';
import { OpenForm } from './OpenForm.tsx';

export function CameraDialog({ onClose }: { onClose: () => void }) {
  // A new object asks again, even for the same device.
  const [wanted, setWanted] = useState<{ deviceId?: string }>({});
  const [devices, setDevices] = useState<MediaDeviceInfo[]>([]);
  const [{ stream, failure }, setPreview] = useState<{ stream?: MediaStream; failure?: string }>({});
  useEffect(() => {
    let isCurrent = true;
    setPreview({});
    const opening = openDevice(wanted.deviceId);
    opening.then(
      (stream) => isCurrent && setPreview({ stream }),
      (error: unknown) => isCurrent && setPreview({ failure: messageOf(error) }),
    );
    // If the first camera is busy, another may still be chosen.
    void Promise.allSettled([opening])
      .then(listDevices)
      .then(setDevices, () => undefined);
    return () => {
      isCurrent = false;
      opening.then(releaseDevice, () => undefined);
    };
  }, [wanted]);
  const deviceId = wanted.deviceId ?? stream?.getVideoTracks()[0]?.getSettings().deviceId;
  return (
    <Dialog title="Use a camera" onClose={onClose}>
      <OpenForm suggestedName="Camera" action="Go live" open={stream && ((name) => startCamera(name, stream.clone()))}>
        {failure ? (
          <Failure message={failure} onRetry={() => setWanted({ ...wanted })} />
        ) : (
          <div class="camera-preview centred muted">
            {stream ? (
              <video class="filling" srcObject={stream} autoplay muted playsInline />
            ) : (
              'Asking for the camera…'
            )}
          </div>
        )}
        {devices.some(({ label }) => label) && (
          <Field label="Camera">
            <select value={deviceId} onChange={(event) => setWanted({ deviceId: event.currentTarget.value })}>
              {devices.map(({ deviceId, label }) => (
                <option key={deviceId} value={deviceId}>
                  {label}
                </option>
              ))}
            </select>
          </Field>
        )}
        <p class="muted">Everyone with access to this server can watch, until you stop it or close this tab.</p>
      </OpenForm>
    </Dialog>
  );
}
