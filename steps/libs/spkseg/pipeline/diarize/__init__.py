"""From audio to turns: in one process, or stage by stage."""
