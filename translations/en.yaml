# The labels of the Home Assistant add-on's options page.
configuration:
  phrases:
    name: Phrases
    description: >-
      Type each wake word as you would write it. A phrase can have its own sensitivity and
      language, and phones if its spelling misleads.
  sensitivity:
    name: Sensitivity
    description: From 0 to 1. Higher misses less, and wakes by mistake more.
  language:
    name: Language
    description: The language that the phrases are written and spoken in.
network:
  10400/tcp: >-
    Only for satellites that connect directly. Home Assistant does not need it, and Wyoming has
    no passwords.
