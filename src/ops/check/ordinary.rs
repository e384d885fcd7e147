//! Ordinary text: prose and code in ASCII, with digits, tabs and line breaks. A sound model gets all of it right.

/// None starts with a space, because a model's own two files often disagree there.
pub(super) const TEXTS: &[&str] = &[
    "The ferry leaves at half past seven, and nobody on the quay seems to be in a hurry.",
    "I don't think she'll mind. We've asked twice, and they're still saying it isn't ready.",
    "\"Where did you put the keys?\" he asked. \"On the table, I think; or were they in your coat?\"",
    "Water boils at 100 degrees at sea level, but at about 93.4 degrees at 2,000 metres.",
    "Invoice 20481 is for $1,250.00, due on 2025-03-14; call 555-0137 before 17:30.",
    "First, preheat the oven.\nThen mix the flour with the butter.\n\nBake for 25 minutes (or until golden).\n",
    "Dear Ms. Okafor,\r\n\r\nThank you for your letter of 12 May.\r\nKind regards",
    "NASA and the WHO publish well-known, peer-reviewed reports - often hundreds of pages long!",
    "Unfortunately the international telecommunications infrastructure was misconfigured.",
    "# Installing\n\n1. Download the archive.\n2. Run `make install`.\n\n- **Note:** see https://example.com/docs?page=2\n",
    "name\tage\tcity\nAda\t36\tLondon\nLin\t104\tTaipei\n",
    "def mean(values):\n    if not values:\n        return None\n    return sum(values) / len(values)\n",
    "class Stack:\n    \"\"\"Last in, first out.\"\"\"\n\n    def push(self, item):\n        self._items.append(item)  # O(1)\n",
    "for (int i = 0; i < count; i++) {\n\ttotal += prices[i] * 0.95;\n}\n",
    "const userName = document.getElementById('user-name').value;\nif (!userName) {\n  throw new Error(\"missing\");\n}\n",
    "SELECT id, COUNT(*) AS total FROM orders WHERE price >= 19.99 GROUP BY id;",
    "{\"id\": 1234567, \"tags\": [\"new\", \"sale\"], \"active\": true, \"parent\": null}",
    "ls -la /var/log | grep -v '^d' > files.txt && echo \"$HOME\"",
];

/// Whether any other text is of that kind. BERT gives up on a word of 100 letters, which no prose has.
pub(super) fn is_ordinary_text(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() || b" \t\n\r".contains(&byte))
        && !text.starts_with(' ')
        && text.split_ascii_whitespace().all(|word| word.len() < 100)
}
