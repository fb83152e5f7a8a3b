duration: 1d
objects:
  - {apiVersion: example.com/v1, kind: Ticket, metadata: {name: matinee}, lasts: 3h}
  - {apiVersion: example.com/v1, kind: Ticket, metadata: {name: season}, lasts: 2000h}
