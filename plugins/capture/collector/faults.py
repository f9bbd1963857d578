"""What can keep a device from being recorded, and the step that fixes each."""

import sys

_TOOL = f"{sys.executable} -m pymobiledevice3"

FAULTS = {
    "no-usbmuxd": "Cannot reach usbmuxd, the service that talks to iPhones. "
    "On Linux, install and start usbmuxd; on Windows, install Apple Devices or iTunes.",
    "no-device": "No iPhone{detail} is connected. Plug it in with a data cable and unlock it.",
    "several-devices": "Several devices are connected. Choose one by its UDID: {detail}.",
    "not-trusted": "The device does not trust this computer. Unlock it and tap Trust; if it does not ask, "
    "run `{tool} lockdown pair`.",
    "locked": "The device is locked. Unlock it with its passcode.",
    "developer-mode-off": "Developer Mode is off. "
    "Turn it on in Settings > Privacy & Security > Developer Mode; "
    "if that is missing, run `{tool} amfi reveal-developer-mode`.",
    "image-not-mounted": "The developer disk image is not mounted. Run `{tool} mounter auto-mount`, "
    "which is needed again after each restart of the device.",
    "no-tunnel": "iOS 17.0 to 17.3 need a tunnel, and {detail}. Keep `{tool} remote tunneld` running as root "
    "or administrator, or update to iOS 17.4 or later.",
    "unresponsive": "The device did not answer within {detail} s. "
    "Unlock it, then unplug it and plug it in again.",
    "connection": "The connection to the device failed ({detail}). Unplug it and plug it in again.",
    "disconnected": "The device did not come back within {detail}",
    "no-sources": "Every source failed: {detail}. Restart the device, and close other tools that profile it.",
    "bad-setting": "{detail}.",
    "raw-file": "Cannot use the raw recording {detail}.",
}


class Fault(Exception):
    """Ends a recording, with a message for the user."""

    def __init__(self, problem: str, detail: str = "") -> None:
        super().__init__(FAULTS[problem].format(detail=detail, tool=_TOOL))
        self.problem = problem


class SourceFailed(Exception):
    """One source needs a restart."""


class SourceUnavailable(SourceFailed):
    """A restart would not help."""


def describe(error: BaseException) -> str:
    if isinstance(error, SourceFailed):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")[:300]
