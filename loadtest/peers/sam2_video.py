"""Times SAM 2.1-tiny tracking objects through frames (`track`), once its memory is full."""

import statistics

import torch
from PIL import Image
from transformers import Sam2VideoConfig, Sam2VideoModel, Sam2VideoProcessor

from peer import Engine, Operations, serve, timed
from sam2 import MODEL, REVISION


def load(side: int) -> tuple[Sam2VideoModel, Sam2VideoProcessor]:
    config = Sam2VideoConfig.from_pretrained(MODEL, revision=REVISION)
    config.image_size = config.prompt_encoder_config.image_size = side
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    model = Sam2VideoModel.from_pretrained(MODEL, revision=REVISION, config=config, dtype=torch.float32)
    processor = Sam2VideoProcessor.from_pretrained(MODEL, revision=REVISION)
    processor.target_size = side
    return model, processor


def set_up(_: Engine) -> Operations:
    @torch.inference_mode()
    def track(images: list[str], side: int, boxes: list[list[float]], skipped: int) -> float:
        model, processor = load(side)
        processor.video_processor.size = type(processor.video_processor.size)(height=side, width=side)
        frames = [Image.open(image).convert("RGB") for image in images]
        session = processor.init_video_session(video=frames, dtype=torch.float32)
        identities = list(range(len(boxes)))
        processor.add_inputs_to_inference_session(session, frame_idx=0, obj_ids=identities, input_boxes=[boxes])
        outputs = model.propagate_in_video_iterator(session, start_frame_idx=0)
        return statistics.median([timed(next, outputs)[1] for _ in frames][skipped:])

    return {"track": track}


if __name__ == "__main__":
    serve(__doc__, set_up, engines=["pytorch"])
