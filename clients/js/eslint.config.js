// For all of the repository's JavaScript. ESLint runs at its root, where these paths begin.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".tools/", "dist/", "**/vendor/", "clients/js/dibs.js", "clients/php/browser/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: ["error", "smart"],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Users' text must stay text." })),
      ],
    },
  },
];
