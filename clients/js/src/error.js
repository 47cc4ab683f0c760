/** A refusal by the service, or the failure to reach it. */
export class DibsError extends Error {
  /** @param {import("../dibs.js").Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.name = "DibsError";
    this.code = problem.code;
    this.problem = problem;
  }

  /** @param {string} field @param {string} problem */
  static invalid(field, problem) {
    return new DibsError({ code: "invalid", field, detail: `invalid ${field}: ${problem}` });
  }
}
