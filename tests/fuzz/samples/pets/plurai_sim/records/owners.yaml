o_1: { seen_at: now-2h }
o_2:
  seen_at: 2026-12-01T10:00:00+01:00
  address: { zip: "01234" }
