"""Writes the masks that transformers' SAM 2.1 tracks at f32 through a pan over a photo."""

import torch
from transformers import Sam2VideoModel, Sam2VideoProcessor

from common import PHOTOS, parse_arguments, read_photo, write_reference
from sam2 import MODEL, REVISION, encode_rle

PHOTO = "coffee.png"
FRAMES = 24
WIDTH, HEIGHT = 480, 320
STEP_X, STEP_Y = 5, 3
# The spoon, which is thin and reflects its surroundings.
BOX = [322, 62, 428, 318]


@torch.inference_mode()
def main() -> None:
    arguments = parse_arguments(__doc__, "sam2_video.json", photos=False)
    model = Sam2VideoModel.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    processor = Sam2VideoProcessor.from_pretrained(MODEL, revision=REVISION)
    photo = read_photo(PHOTOS / PHOTO)
    corners = [(STEP_X * frame, STEP_Y * frame) for frame in range(FRAMES)]
    frames = [photo.crop((x, y, x + WIDTH, y + HEIGHT)) for x, y in corners]
    session = processor.init_video_session(video=frames, dtype=torch.float32)
    processor.add_inputs_to_inference_session(session, frame_idx=0, obj_ids=1, input_boxes=[[BOX]])
    masks = [
        processor.post_process_masks([output.pred_masks], [[HEIGHT, WIDTH]])[0][0, 0]
        for output in model.propagate_in_video_iterator(session, start_frame_idx=0)
    ]
    case = {
        "photo": PHOTO,
        "crop": f"{WIDTH}:{HEIGHT}:{STEP_X}*n:{STEP_Y}*n",
        "box": BOX,
        "masks": [encode_rle(mask) for mask in masks],
    }
    write_reference(arguments.output, MODEL, REVISION, [case])


if __name__ == "__main__":
    main()
