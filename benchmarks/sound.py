"""A microphone: smoke alarms that are heard, sounds that are not taken for one, and what a clip costs.

With SOUNDS naming a folder, the recordings under it are played too. None should hold a smoke alarm.
"""

import os
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measure import command, cpu_seconds, report, seconds, wait_for_quiet
from tests.support.folders import DATA, NO_DATA
from tests.support.mqtt import Client
from tests.support.receivers import Webhook
from tests.support.servers import ADMIN, Server, eventually
from tests.support.simulate.sound import LOOKALIKES, RATE, clips, in_room, smoke_alarm, wav
from tests.support.speech import SPEECH_RATE, Recorder, takes
from vedette.formats.folders import Files

LOW_RATE = 8000
TRIALS = 10


def alarms_in(samples, clip_s, rate=LOW_RATE, lost_s=0.0):
    states = [one.states["smoke_alarm"] for one in Recorder().play(samples, clip_s, rate, lost_s)]
    return [at for at, state in enumerate(states) if state == "on" and (not at or states[at - 1] != "on")]


def heard(snr_db, reverberation_s, clip_s=2.0, lost_s=0.0):
    """Of each kind of alarm, how many are heard within five cycles."""
    counts = []
    for pitches_hz in (np.linspace(2800, 3500, TRIALS), np.linspace(480, 560, TRIALS)):
        rooms = (
            in_room(smoke_alarm(5, hz, LOW_RATE), snr_db, reverberation_s, LOW_RATE, at, lead_s=1 + 0.4 * at)
            for at, hz in enumerate(pitches_hz)
        )
        counts.append(sum(bool(alarms_in(room, clip_s, lost_s=lost_s)) for room in rooms))
    return f"{counts[0]} and {counts[1]} of {TRIALS}"


def hearing():
    for snr_db, reverberation_s in [(10, 0), (-5, 0), (-10, 0), (10, 1), (10, 2), (-5, 1)]:
        what = f"3 kHz and 520 Hz heard at {snr_db} dB, with {reverberation_s} s of echo"
        report(what, heard(snr_db, reverberation_s))
    for clip_s, lost_s in [(2, 0.3), (3, 1)]:
        report(
            f"The same at 10 dB and 1 s, losing {lost_s} s after every {clip_s}", heard(10, 1, clip_s, lost_s)
        )
    trials = list(product(LOOKALIKES.values(), (520, 1000, 3000), ((20, 0, 0), (0, 1, 0), (10, 0.5, 0.3))))
    wrong = sum(
        bool(alarms_in(in_room(make(hz, LOW_RATE), snr_db, echo_s, LOW_RATE, at), 3, lost_s=lost_s))
        for at, (make, hz, (snr_db, echo_s, lost_s)) in enumerate(trials)
    )
    report("Other beeps taken for an alarm", f"{wrong} of {len(trials)}")


def recordings(folder):
    minutes, wrong = 0, []
    found = Files("recording", {".wav", ".flac", ".ogg", ".oga"}).under(folder)
    for path in sorted({one.resolve() for one in found}):
        samples, rate = soundfile.read(path, always_2d=True)
        if len(samples) >= 10 * rate:
            minutes += len(samples) // (10 * rate) / 6
            wrong += [f"{path.name} at {10 * at} s" for at in alarms_in(samples[:, 0], 10, rate)]
    report(f"False alarms in {minutes:.0f} minutes of recordings", ", ".join(wrong) or "none")


def speed(folder):
    model = folder / "digits.model"
    report("vedette train, 900 recordings", command("train", DATA / "speech", "--out", model))
    report("vedette predict, 900 recordings", command("predict", model, DATA / "speech"))
    report("vedette predict, one", command("predict", model, next((DATA / "speech" / "7").iterdir())))
    quiet = [wav(clip) for _, clip in clips(in_room(np.zeros(100 * RATE)))]
    talk = np.concatenate([np.pad(take.samples, (1000, SPEECH_RATE))[:SPEECH_RATE] for take in takes()[::9]])
    spoken = [wav(clip, SPEECH_RATE) for _, clip in clips(talk, 1, SPEECH_RATE)]
    with Webhook() as phone:
        (config := folder / "vedette.toml").write_text(
            f'[[notify]]\nurl = "json://{phone.address}"\n'
            '[[specialist]]\nuse = "sound"\ndevice = "taught-*"\nmodel = "digits.model"'
        )
        with Server(folder / "data", "--config", config) as server, Client(server.mqtt_port, ADMIN) as client:
            senders = {
                "HTTP": lambda device, clip: server.http.post(
                    f"/api/blocks/sound/{device}", content=clip
                ).raise_for_status(),
                "MQTT": lambda device, clip: client.publish(f"vedette-blocks/sound/{device}", clip),
            }
            for way, send in senders.items():
                for name, sent in {"quiet": quiet, "taught": spoken}.items():
                    report(f"{way}, a second of sound, {name}", cost(server, send, f"{name}-{way}", sent))
                report(f"{way}, from the deciding clip to the webhook", delay(phone, send, f"hall-{way}"))


def cost(server, send, device, sent):
    send(device, sent[0])
    wait_for_quiet(server)
    before_s, coming = cpu_seconds(server.process), iter(sent)
    reply_s = seconds(lambda: send(device, next(coming)), len(sent))
    used_s = (cpu_seconds(server.process) - before_s) / len(sent)
    return f"{1000 * reply_s:.0f} ms to the reply, {1000 * used_s:.0f} ms of CPU"


def delay(phone, send, device):
    first, second = (wav(half) for half in np.split(in_room(smoke_alarm(2)), 2))
    send(device, first)
    started_s = time.perf_counter()
    send(device, second)
    told = eventually(
        lambda: [one for one in phone.messages if device.lower() in one["message"].lower()], 120
    )
    return f"{told[0]['at'] - started_s:.2f} s"


def main():
    hearing()
    if folder := os.environ.get("SOUNDS"):
        recordings(Path(folder))
    if not DATA.is_dir():
        report("Skipped", NO_DATA)
        return
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))
