project: slow
anonymize: false
tools:
  spin: { descriptor: { args: { steps: int } } }
