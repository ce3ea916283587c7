"""One DICOM association with a PACS: C-ECHO and C-STORE, with each refusal put into words."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ConfigDict
from pydicom.dataset import Dataset
from pydicom.uid import (
    UID,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
    MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    PhotoacousticImageStorage,
)
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS

from ringscan_imaging.pacs.outbox import Destination, PacsError

_VERIFICATION = UID("1.2.840.10008.1.1")
_CAPTURE = MultiFrameGrayscaleWordSecondaryCaptureImageStorage
_CONNECT_S, _STORE_S = 10, 600
_ALREADY_STORED = 0x0111
_OUT_OF_RESOURCES = range(0xA700, 0xA800)


class NotNow(PacsError):
    """The fault lies with the PACS or the network, so the same transfer may succeed later."""


class Echo(BaseModel):
    """A PACS that answered, and the classes of image that it takes."""

    model_config = ConfigDict(frozen=True)

    destination: Destination
    photoacoustic: bool
    secondary_capture: bool

    @property
    def refusal(self) -> str | None:
        """Why nothing can be sent as things are set."""
        if self.photoacoustic or (self.secondary_capture and self.destination.secondary_capture):
            return None
        lacks = f"{self.destination} does not take Photoacoustic Images"
        ask = f"Ask its administrator to allow the class {PhotoacousticImageStorage}"
        if not self.secondary_capture:
            return f"{lacks}, nor Secondary Capture. {ask}."
        return (
            f"{lacks}. {ask}, or send plain pictures: run `ringscan pacs set` again with "
            "--secondary-capture."
        )


class Link:
    def __init__(self, association: Association, destination: Destination) -> None:
        self._association, self._destination = association, destination
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        self._verifies = _VERIFICATION in accepted
        self.takes = Echo(
            destination=destination,
            photoacoustic=PhotoacousticImageStorage in accepted,
            secondary_capture=_CAPTURE in accepted,
        )

    def echo(self) -> None:
        if not self._verifies or self._association.send_c_echo().get("Status") != 0:
            raise NotNow(f"{self._destination} took the connection, and did not answer an echo.")

    def store(self, image: Dataset) -> None:
        link = self._association
        answer = link.send_c_store(image) if link.is_established else Dataset()
        status = answer.get("Status")
        if status is None:
            raise NotNow(f"{self._destination} broke off before it confirmed the image.")
        kind, meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("Failure", "unknown"))
        if kind not in ("Success", "Warning") and status != _ALREADY_STORED:
            said = " ".join(filter(None, [f"{meaning}.", answer.get("ErrorComment")]))
            error = NotNow if status in _OUT_OF_RESOURCES else PacsError
            raise error(f"{self._destination} refused the image, with status {status:#06x}: {said}")


@contextmanager
def linked(destination: Destination) -> Iterator[Link]:
    us, connected = AE(destination.our_ae_title), list[evt.Event]()
    us.connection_timeout = us.acse_timeout = _CONNECT_S
    us.dimse_timeout = us.network_timeout = _STORE_S
    for kind in (_VERIFICATION, PhotoacousticImageStorage, _CAPTURE):
        us.add_requested_context(kind, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    # pynetdicom overlooks a refusal if the PACS has already hung up when it comes to look.
    received = list[evt.Event]()
    try:
        association = us.associate(
            destination.host,
            destination.port,
            ae_title=destination.ae_title,
            evt_handlers=[
                (evt.EVT_CONN_OPEN, connected.append),
                (evt.EVT_PDU_RECV, received.append),
            ],
        )
    except (OSError, UnicodeError) as error:
        raise NotNow(f"The address of {destination} cannot be found: {error}.") from error
    if not association.is_established:
        raise NotNow(_why_not(association, destination, received, connected=bool(connected)))
    try:
        yield Link(association, destination)
    except BaseException:
        association.abort()
        raise
    association.release()


def _why_not(
    association: Association,
    destination: Destination,
    received: list[evt.Event],
    *,
    connected: bool,
) -> str:
    if not connected:
        return f"Nothing answers at {destination}. Check the host, the port and the network."
    if received and isinstance(answer := received[0].pdu, A_ASSOCIATE_RJ):
        return (
            f"{destination} refused the connection: {answer.reason_str}. Ask its administrator "
            f"for its AE title, and to admit ours, {destination.our_ae_title}."
        )
    if association.rejected_contexts:
        return f"{destination} takes neither Photoacoustic Images nor Secondary Capture."
    return f"What answers at {destination} does not speak plain DICOM. Check the port."
