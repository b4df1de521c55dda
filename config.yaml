# pwwd's settings. `pwwd reload` applies changes, and flags override them.
# A line that is commented out shows the default, or an example where there is none.

phrases:
  - phrase: sakura
    # Text runs in the shell; a list, such as [playerctl, pause], runs directly.
    # Both get $PWWD_PHRASE, $PWWD_SCORE and $PWWD_TIME.
    command: notify-send "Heard $PWWD_PHRASE"

    # From 0 to 1. Higher misses less, and fires by mistake more.
    # sensitivity: 0.5

    # The phrase's own language, if it is not the one set below.
    # language: en

    # How it sounds, if `pww phones sakura` is wrong. `pwwd enroll` can find it for you.
    # phones: S AA K UH R AH

    # Seconds after it is heard in which it cannot fire again.
    # refractory: 1.0

    # Run the command even while the screen is locked or you are logged out.
    # Anyone in earshot can say the phrase.
    # when_locked: false

    # Record what is said next, and give the command that WAV file as $PWWD_RECORDING.
    # record: false

    # Play a short sound when it is heard.
    # chime: false

    # Other names that Home Assistant may ask `pwwd serve` for.
    # aliases: [ok_nabu]

    # What may be said after it: (one|other), [optional] and {a name from `lists`}.
    # sentences:
    #   - say: turn (on|off) [the] {light}
    #     command: lamp "$PWWD_SLOT_LIGHT" "$PWWD_SENTENCE"

  # A phrase alone is reported, and runs nothing.
  # - hey orbit

# lists:
#   light: [desk light, bed light]
#   count: {from: 1, to: 100}

# The language of the phrases, as a code such as es or de.
# language: en

# Part of a name from `pwwd devices`. Without it, the default microphone.
# device: USB

# Counted from 0. Without it, the first channel with a live microphone.
# channel: 0

# Take what this computer is playing out of what the microphone hears.
# echo_cancellation: true

# Without the verifier pwwd takes less memory and CPU, and makes more mistakes.
# verify: true

# Ignore a phrase that is no louder than the room's noise.
# energy_gate: true

# For phrases with `record: true`: how long to wait for speech, the pause that ends it, the limit.
# recording:
#   wait_seconds: 4
#   silence_seconds: 1
#   max_seconds: 120

# The list of detections behind `pwwd report` and `pwwd tune`. It holds no audio.
# journal:
#   max_mb: 20

# Keep a few seconds of audio around each detection, for `pwwd review`.
# clips:
#   save: false
#   max_mb: 100
#   max_days: 30

# For `pwwd serve`. To let other machines connect, use tcp://0.0.0.0:10400.
# serve:
#   uri: tcp://127.0.0.1:10400
#   zeroconf: false
#   max_connections: 256
