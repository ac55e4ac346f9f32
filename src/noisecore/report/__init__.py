"""The HTML pages of ``--report``. Only rendering requires the ``report`` extra."""
