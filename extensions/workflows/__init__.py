"""Business processes, compiled to nets and run across members with no conductor."""
