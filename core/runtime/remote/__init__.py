"""What a host adds when other organisations run some of the members. docs/formats.md has what they send."""
