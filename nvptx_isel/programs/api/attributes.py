"""The attributes of the emulated GPU, and where `cudaDeviceProp` has them."""

import struct
from typing import NamedTuple

from ...emulator.base.addresses import FIRST_SHARED
from ...emulator.machine.chips import (
    DEFAULT_SHARED,
    DEVICE_BYTES,
    L2_BYTES,
    MOST_CTA_THREADS,
    MOST_CTAS,
    MOST_THREADS,
    REGISTERS,
    chip_of,
    generation,
)

LAST_ATTRIBUTE = 160
_PROPERTY_BYTES = 1008


class Attribute(NamedTuple):
    name: str
    value: int
    offset: int | None = None
    layout: str = "i"


def attributes(target: str) -> dict[int, Attribute]:
    """By their numbers, which the runtime and the driver share.

    All others are 0: it has no textures, for one.
    """
    chip = chip_of(target)
    major, minor = divmod(generation(target), 10)
    return {
        1: Attribute("maxThreadsPerBlock", MOST_CTA_THREADS, 320),
        2: Attribute("maxThreadsDim[0]", 1024, 324),
        3: Attribute("maxThreadsDim[1]", 1024, 328),
        4: Attribute("maxThreadsDim[2]", 64, 332),
        5: Attribute("maxGridSize[0]", 2**31 - 1, 336),
        6: Attribute("maxGridSize[1]", 65535, 340),
        7: Attribute("maxGridSize[2]", 65535, 344),
        8: Attribute("sharedMemPerBlock", DEFAULT_SHARED, 296, "Q"),
        9: Attribute("totalConstMem", 65536, 352, "Q"),
        10: Attribute("warpSize", 32, 308),
        11: Attribute("memPitch", 2**31 - 1, 312, "Q"),
        12: Attribute("regsPerBlock", REGISTERS, 304),
        13: Attribute("clockRate", 1_000_000),
        14: Attribute("textureAlignment", 512, 368, "Q"),
        15: Attribute("gpuOverlap", 1),
        16: Attribute("multiProcessorCount", chip.multiprocessors, 384),
        19: Attribute("canMapHostMemory", 1, 392),
        31: Attribute("concurrentKernels", 1, 560),
        36: Attribute("memoryClockRate", 1_000_000),
        37: Attribute("memoryBusWidth", 4096, 592),
        38: Attribute("l2CacheSize", L2_BYTES, 596),
        39: Attribute("maxThreadsPerMultiProcessor", MOST_THREADS, 604),
        40: Attribute("asyncEngineCount", 2, 584),
        41: Attribute("unifiedAddressing", 1, 588),
        51: Attribute("texturePitchAlignment", 32, 376, "Q"),
        75: Attribute("major", major, 360),
        76: Attribute("minor", minor, 364),
        78: Attribute("streamPrioritiesSupported", 1, 608),
        79: Attribute("globalL1CacheSupported", 1, 612),
        80: Attribute("localL1CacheSupported", 1, 616),
        81: Attribute("sharedMemPerMultiprocessor", chip.multiprocessor_shared, 624, "Q"),
        82: Attribute("regsPerMultiprocessor", REGISTERS, 632),
        83: Attribute("managedMemory", 1, 636),
        87: Attribute("singleToDoublePrecisionPerfRatio", 2),
        89: Attribute("concurrentManagedAccess", 1, 656),
        90: Attribute("computePreemptionSupported", 1, 660),
        91: Attribute("canUseHostPointerForRegisteredMem", 1, 664),
        95: Attribute("cooperativeLaunch", 1, 668),
        97: Attribute("sharedMemPerBlockOptin", chip.shared, 672, "Q"),
        99: Attribute("hostRegisterSupported", 1, 704),
        106: Attribute("maxBlocksPerMultiProcessor", MOST_CTAS, 688),
        111: Attribute("reservedSharedMemPerBlock", FIRST_SHARED, 696, "Q"),
        115: Attribute("memoryPoolsSupported", 1, 720),
        120: Attribute("clusterLaunch", major >= 9, 748),
        126: Attribute("memSyncDomainCount", 1),
        127: Attribute("tensorMapAccessSupported", major >= 9),
    }


def device_name(target: str) -> bytes:
    return f"emulated {target}".encode()


def properties(target: str) -> bytes:
    """`cudaDeviceProp` of CUDA 13."""
    raw = bytearray(device_name(target).ljust(_PROPERTY_BYTES, b"\0"))
    for one in [*attributes(target).values(), Attribute("totalGlobalMem", DEVICE_BYTES, 288, "Q")]:
        if one.offset:
            struct.pack_into(one.layout, raw, one.offset, one.value)
    return bytes(raw)
