"""What a repository says about its own gate: severities, waivers and owners."""
