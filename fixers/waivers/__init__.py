"""Only the settings of waivers, which a `RepairRequest` holds. The rest is in `workers.waivers`."""
