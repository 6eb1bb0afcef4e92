topics:
  - slug: gate
    title: Gate
    description: From an agent's proposal to a verdict
  - slug: safety
    title: Safety
    description: What keeps keys and the user's files from harm
  - slug: wiki
    title: Wiki
    description: The wiki task
