"""The words that matching knows. Data only.

A language's `SHORTHAND` spells out habits of typing, and `NUMBERS` gives the words for each number.
`SMALL_WORDS` are pairs that change a question when one takes the place of the other.
`TERMS` maps a kind to its senses: `|` separates senses, and commas separate the phrases
of one sense. A phrase that is listed twice keeps its first kind. These kinds have a rule of their own:

- `glue` carries no content; `article` is glue that may stand between a preposition and its noun.
- `ask` is the kind of question, `modal` is "may" or "must", `not` a negation,
  `form` a requested form of the answer.
- `role` has two senses, the source and the goal. `and` joins things whose order is free.
- `same` holds synonyms that do not exclude each other.

In every other kind the senses exclude each other, as opposites or as members of a closed set.
"""
