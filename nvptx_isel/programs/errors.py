"""The error codes of CUDA."""

from enum import IntEnum


class Code(IntEnum):
    """Named as by the runtime, less `cudaError`. The driver has the same numbers."""

    Success = 0
    InvalidValue = 1
    MemoryAllocation = 2
    InitializationError = 3
    CudartUnloading = 4
    InvalidConfiguration = 9
    InvalidPitchValue = 12
    InvalidSymbol = 13
    InvalidMemcpyDirection = 21
    MissingConfiguration = 52
    InvalidDeviceFunction = 98
    NoDevice = 100
    InvalidDevice = 101
    InvalidKernelImage = 200
    NoKernelImageForDevice = 209
    UnsupportedLimit = 215
    InvalidPtx = 218
    FileNotFound = 301
    InvalidResourceHandle = 400
    IllegalState = 401
    SymbolNotFound = 500
    NotReady = 600
    IllegalAddress = 700
    LaunchOutOfResources = 701
    Assert = 710
    HostMemoryAlreadyRegistered = 712
    HostMemoryNotRegistered = 713
    MisalignedAddress = 716
    LaunchFailure = 719
    CooperativeLaunchTooLarge = 720
    NotPermitted = 800
    NotSupported = 801
    StreamCaptureUnsupported = 900
    StreamCaptureInvalidated = 901
    StreamCaptureUnjoined = 904
    StreamCaptureIsolation = 905
    StreamCaptureImplicit = 906
    CapturedEvent = 907
    InvalidClusterSize = 912
    Unknown = 999


_DRIVER_NAMES = {
    Code.MemoryAllocation: "OutOfMemory",
    Code.InitializationError: "NotInitialized",
    Code.CudartUnloading: "Deinitialized",
    Code.InvalidKernelImage: "InvalidImage",
    Code.NoKernelImageForDevice: "NoBinaryForGpu",
    Code.InvalidResourceHandle: "InvalidHandle",
    Code.SymbolNotFound: "NotFound",
    Code.LaunchFailure: "LaunchFailed",
}
"""Where they differ."""
_DESCRIPTIONS = {
    Code.Success: "no error",
    Code.InvalidValue: "invalid argument",
    Code.MemoryAllocation: "out of memory",
}
"""The others are described by the words of their names."""
IN_THE_DRIVER = {
    Code.InvalidConfiguration: Code.InvalidValue,
    Code.InvalidPitchValue: Code.InvalidValue,
    Code.InvalidDeviceFunction: Code.InvalidResourceHandle,
}
"""For those that only the runtime has."""


class CudaError(Exception):
    """An entry point returns this code. `reason` is for the summary."""

    def __init__(self, code: Code, reason: str = "") -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason


def _words(name: str) -> list[str]:
    return "".join(f" {letter}" if letter.isupper() else letter for letter in name).lower().split()


def runtime_name(code: Code) -> str:
    return f"cudaError{code.name}" if code else "cudaSuccess"


def driver_name(code: Code) -> str:
    name = "_".join(_words(_DRIVER_NAMES.get(code, code.name))).upper()
    return f"CUDA_ERROR_{name}" if code else "CUDA_SUCCESS"


def description(code: Code) -> str:
    return _DESCRIPTIONS.get(code) or " ".join(_words(code.name))
