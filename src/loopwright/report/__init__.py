class Report:
    def __init__(self, c):
        self.c = c

    def to_dict(self):
        return {
            "remarks": [
                {
                    "pass": r.pass_name,
                    "applied": r.applied,
                    "line": r.location.line,
                    "message": r.message,
                }
                for r in self.c.remarks
            ]
        }
