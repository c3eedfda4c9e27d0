import { useState } from 'preact/hooks';
import { Icon } from '../../ui/Icon.tsx';
import { CameraDialog } from './CameraDialog.tsx';
import { ReplayDialog } from './ReplayDialog.tsx';
import { StreamDialog } from './StreamDialog.tsx';

export function AddSource() {
  const [dialog, setDialog] = useState<'camera' | 'stream' | 'replay'>();
  const close = () => setDialog(undefined);
  return (
    <div class="add-source row wrap">
      <button type="button" class="primary" onClick={() => setDialog('camera')}>
        <Icon name="camera" /> Use a camera
      </button>
      <button type="button" onClick={() => setDialog('replay')}>
        <Icon name="play" /> Replay a video
      </button>
      <button type="button" onClick={() => setDialog('stream')}>
        <Icon name="plus" /> Add RTSP camera
      </button>
      {dialog === 'camera' && <CameraDialog onClose={close} />}
      {dialog === 'replay' && <ReplayDialog onClose={close} />}
      {dialog === 'stream' && <StreamDialog onClose={close} />}
    </div>
  );
}
