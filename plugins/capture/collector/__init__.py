"""The child process that records one device. Nothing else imports pymobiledevice3."""
