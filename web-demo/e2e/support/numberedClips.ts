import { readFile, writeFile } from 'node:fs/promises';
import { barCodeFilters } from './barCode.ts';
import { ffmpeg, H264, loopedPhoto } from './ffmpeg.ts';

/** Every clip shows this many frames, numbered from zero. */
export const CLIP_FRAMES = 120;

interface Recipe {
  output: string[];
  framesPerSecond?: string;
  /** Leading frames that a later step cuts off. */
  hiddenFrames?: number;
  beforeNumbering?: string[];
  afterNumbering?: string[];
}

async function draw(path: string, recipe: Recipe): Promise<void> {
  const { output, framesPerSecond = '25', hiddenFrames = 0, beforeNumbering = [], afterNumbering = [] } = recipe;
  const filters = [
    ...beforeNumbering,
    'scale=320:240,setsar=1,format=yuv420p',
    ...barCodeFilters(hiddenFrames),
    `trim=end_frame=${CLIP_FRAMES + hiddenFrames}`,
    ...afterNumbering,
  ];
  const input = loopedPhoto('cat', framesPerSecond);
  await ffmpeg(...input, '-vf', filters.join(','), '-fps_mode', 'passthrough', '-g', '30', ...output, path);
}

const B_FRAMES = [...H264, '-bf', '3', '-x264-params', 'b-adapt=0:scenecut=0'];
const VARIABLE_RATE = {
  framesPerSecond: '50',
  beforeNumbering: ["select='not(between(mod(n,12),3,6)+eq(mod(n,12),10))'"],
};

async function drawCutWithoutEncoding(path: string): Promise<void> {
  const uncut = `${path}.uncut.mp4`;
  await draw(uncut, { output: B_FRAMES, hiddenFrames: 15 });
  await ffmpeg('-ss', '0.6', '-i', uncut, '-c', 'copy', path);
}

async function drawRotated(path: string): Promise<void> {
  await draw(path, { output: [...H264, '-movflags', 'faststart'], afterNumbering: ['transpose=cclock'] });
  // No option that sets the rotation works in every FFmpeg version, so write the track's matrix.
  const file = await readFile(path);
  const matrixOffset = file.indexOf('tkhd') + 44;
  const quarterTurnClockwise = [0, 0x10000, 0, -0x10000, 0, 0, 0, 0, 0x40000000];
  quarterTurnClockwise.forEach((value, index) => file.writeInt32BE(value, matrixOffset + 4 * index));
  await writeFile(path, file);
}

const drawn = (recipe: Recipe) => (path: string) => draw(path, recipe);

export const drawPlainClip = drawn({ output: B_FRAMES });

/** How to make each kind of awkward clip, by file name. */
export const NUMBERED_CLIPS: Record<string, (path: string) => Promise<void>> = {
  'variable-rate.mp4': drawn({ output: [...H264, '-bf', '0'], ...VARIABLE_RATE }),
  'b-frames.mp4': drawPlainClip,
  'edit-list.mp4': drawCutWithoutEncoding,
  'late-start.mp4': drawn({ output: [...B_FRAMES, '-output_ts_offset', '10'] }),
  'rotated.mp4': drawRotated,
  'film-rate.mp4': drawn({ output: B_FRAMES, framesPerSecond: '24000/1001' }),
  'transport-stream.ts': drawn({ output: B_FRAMES }),
  'mpeg4.avi': drawn({ output: ['-c:v', 'mpeg4', '-q:v', '4'] }),
  'without-cues.webm': drawn({
    output: ['-c:v', 'libvpx', '-deadline', 'realtime', '-b:v', '1M', '-live', '1'],
    ...VARIABLE_RATE,
  }),
  'h264.mkv': drawn({ output: B_FRAMES, framesPerSecond: '30000/1001' }),
};

/** Chromium cannot seek to frame 59 of this clip: it lands on the key frame that follows. */
export const drawHardToSeekClip = drawn({ output: B_FRAMES, ...VARIABLE_RATE });
