// For the page's scripts, which it joins into one.
const recommended = require("@eslint/js").configs.recommended;

module.exports = [
  {
    languageOptions: { ecmaVersion: 2022, sourceType: "script" },
    rules: {
      ...recommended.rules,
      // tsc checks this, and knows the browser's names and those of the other scripts.
      "no-undef": "off",
      "eqeqeq": "error",
      "max-len": ["error", 100],
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // A profile's names must never be parsed as HTML.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({
          property,
        })),
      ],
    },
  },
];
