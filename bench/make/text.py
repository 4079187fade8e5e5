"""Recipes for the MiniLM sentence encoder."""

import shutil

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from numpy.typing import DTypeLike
from torch import Tensor, nn

from bench.catalog import Model
from bench.compare import Arrays
from bench.make.export import write_onnx
from bench.make.recipe import Inputs
from bench.make.samples import SENTENCES

WEIGHTS = "sentence-transformers/all-MiniLM-L6-v2"
PUBLISHED_ONNX = "Xenova/all-MiniLM-L6-v2"


class _Encoder(nn.Module):
    """Positional inputs and one output, as tracing needs."""

    def __init__(self) -> None:
        super().__init__()
        self.bert = transformers.AutoModel.from_pretrained(WEIGHTS, attn_implementation="eager")

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        # The additive mask of BERT's published ONNX files. Left to itself, transformers builds it
        # from index arithmetic that some peers cannot convert.
        mask = (1 - attention_mask[:, None, None, :]) * torch.finfo(torch.float32).min
        states: Tensor = self.bert(input_ids=input_ids, attention_mask=mask).last_hidden_state
        return states


def _inputs(**types: DTypeLike) -> Inputs:
    tokenizer = transformers.AutoTokenizer.from_pretrained(WEIGHTS)

    def tokenise(texts: list[str], length: int) -> Arrays:
        tokens = tokenizer(texts, padding="max_length", truncation=True, max_length=length)
        return {name: np.array(tokens[name], dtype) for name, dtype in types.items()}

    # Both end in padding, so the mask matters.
    return Inputs(tokenise([" ".join(SENTENCES[:9])], 128), tokenise(list(SENTENCES[:3]), 19))


def exported_encoder(model: Model) -> Inputs:
    # Token types, which are all zero, are left out and the mask is float, so that ncnn can compete:
    # its converter runs the model on random indices, and it has no cast from integers.
    network, inputs = _Encoder(), _inputs(input_ids=np.int64, attention_mask=np.float32)
    axes = {name: {0: "batch", 1: "sequence"} for name in (*inputs.usual, "output")}
    write_onnx(network, inputs.usual, model.path)
    write_onnx(network, inputs.usual, model.dynamic_path, axes)
    return inputs


def published_encoder(model: Model) -> Inputs:
    shutil.copyfile(hf_hub_download(PUBLISHED_ONNX, "onnx/model.onnx"), model.path)
    return _inputs(input_ids=np.int64, attention_mask=np.int64, token_type_ids=np.int64)
