"""Stands in for the packages that vLLM needs to run a model, but not to parse what it writes."""

import sys
from abc import ABCMeta
from collections.abc import Iterator, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGES = [
    "torch", "torchvision", "triton", "transformers", "tokenizers", "huggingface_hub", "safetensors", "sentencepiece",
    "tiktoken", "mistral_common", "gguf", "compressed_tensors", "einops", "numba", "xgrammar", "llguidance",
    "lmformatenforcer", "outlines_core", "openai_harmony", "oss_harmony", "zmq", "uvloop", "cloudpickle", "cbor2", "blake3",
    "pybase64", "cpuinfo", "psutil", "setproctitle", "diskcache", "filelock", "tqdm", "PIL", "requests", "urllib3",
    "aiohttp", "vllm.attention", "vllm.compilation", "vllm.distributed", "vllm.env_override", "vllm.model_executor",
    "vllm.config.quantization", "vllm.utils.torch_utils",
]


class StandInType(ABCMeta):
    """The type of a class that can be inherited from, called or searched, and holds nothing."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return stand_in(name)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        decorates = len(args) == 1 and callable(args[0])
        return args[0] if decorates else cls

    def __getitem__(cls, key: Any) -> Any:
        return cls

    def __iter__(cls) -> Iterator[Any]:
        return iter([])

    def __bool__(cls) -> bool:
        return False

    def __index__(cls) -> int:
        return 0


def stand_in(name: str) -> StandInType:
    members = {
        "__init_subclass__": lambda *args, **kwargs: None,
        "__get_pydantic_core_schema__": lambda *args: {"type": "any"},
    }
    return StandInType(name, (), members)


class StandInModule(ModuleType):
    __version__ = "5.0.0"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return stand_in(name)


class StandInFinder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if any(f"{name}.".startswith(f"{package}.") for package in PACKAGES):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return StandInModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A stand-in has no code to run."""


def install() -> None:
    sys.meta_path.insert(0, StandInFinder())
