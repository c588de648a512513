import pytest
import transformers

from fovea.errors import ModelError
from fovea.models.runtime.vision import VisionModel
from fovea.settings import ModelOptions
from tests import tiny
from tests.ingest.office import png

TEMPLATE = "{% for part in messages[0].content %}{{ part.text or '<image>' }}{% endfor %}"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-vision")
    pictures = transformers.Idefics3ImageProcessorPil(
        do_image_splitting=False, max_image_size={"longest_edge": 32}
    )
    processor = transformers.Idefics3Processor(pictures, tiny.tokenizer(), 1, TEMPLATE)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    shape["num_attention_heads"] = 2
    config = transformers.Idefics3Config(
        vision_config=shape | {"image_size": 32, "patch_size": 16},
        text_config=shape | {"vocab_size": 460, "pad_token_id": 0, "eos_token_id": None},
        image_token_id=processor.image_token_id,
        pad_token_id=0,
    )
    transformers.set_seed(0)
    built = transformers.Idefics3ForConditionalGeneration(config)
    built.save_pretrained(folder)
    processor.save_pretrained(folder)
    return VisionModel(ModelOptions(vision_model=str(folder), device="cpu"))


@pytest.mark.parametrize("question", ["What is shown?", "What does <image> mean?"])
def test_a_reply_is_written_up_to_its_limit(model, question):
    text, tokens = model.answer(png("red"), question, 5)
    assert (tokens, question in text) == (5, False)


def test_a_language_model_is_refused(tiny_model):
    with pytest.raises(ModelError, match="could not be loaded"):
        VisionModel(ModelOptions(vision_model=tiny_model, device="cpu"))
