"""What a microphone hears: its loudness, a smoke alarm, and the sounds or words that it was taught.

A *clip* is what is sent, a *frame* is the spectrum of 32 ms of it, and a *sound* is a run of frames that is
judged as one.

    frames -> beeps -> alarm -> specialist
    frames -> sounds -> likeness -> model -> training -> trainer; model -> listener -> specialist
"""
