name: "@stokehold/review"
description: Review actions that are saved as Stokehold's decisions
js_bundle: page.js
operators:
  - messages
  - approve_selected
  - approve_open
  - no_fire_selected
  - no_fire_open
  - reject_selected
  - reject_open
  - accept_box_selected
  - accept_box_open
  - remove_box_open
  - undo_selected
  - undo_open
