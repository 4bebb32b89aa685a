"""The torch modules behind the pinned exports."""

from .decoders import Decoder, Experts, LearnedPositions
from .encoders import Encoder, EncoderDecoder, Recurrent
from .exporting import Export
from .images import DetectorHead, DiffusionBlock, VisionTransformer

EXPORTS = {
    "decoder_grouped_heads": Export(Decoder),
    "decoder_sliding_window": Export(lambda: Decoder(window=4, is_fused=True)),
    "decoder_mixture_of_experts": Export(lambda: Decoder(feed_forward=Experts)),
    # From opset 23 on, attention and RMS normalization are one node each.
    "decoder_opset_23": Export(lambda: Decoder(is_fused=True), opset=23),
    "decoder_learned_positions": Export(LearnedPositions, opset=20),
    "encoder": Export(Encoder),
    "encoder_decoder": Export(EncoderDecoder, opset=20),
    "vision_transformer": Export(VisionTransformer, opset=20),
    "detector_head": Export(DetectorHead),
    "diffusion_block": Export(DiffusionBlock),
    "recurrent": Export(Recurrent),
}
