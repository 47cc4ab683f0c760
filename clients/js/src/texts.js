// What the elements say.

/** @import { Hold, TextKey, Waiter } from "../dibs.js" */
import { attempt } from "./basics.js";
import { attributeOf } from "./dom.js";

/** @type {Record<TextKey, string>} */
const english = {
  claiming: "Checking who is editing this…",
  held: "You are editing this.",
  unconfirmed: "Editing is paused.",
  busy: "{who} is editing this.",
  elsewhere: "You have this open elsewhere.",
  waiting: "Waiting for {who} to finish…",
  free: "This is free to edit now.",
  lost: "{who} took this over.",
  broken: "{who} ended your editing.",
  moved: "You continued elsewhere.",
  expired: "Your turn ended while this page was out of touch.",
  idle: "Your turn ended because this page was not in use.",
  released: "You are not editing this.",
  error: "This cannot be opened for editing.",
  since: "Since {time}.",
  queue: "Waiting: {who}.",
  reason: "Reason: “{reason}”",
  kept: "What you typed is still here.",
  stale: "It may have changed since this page loaded.",
  warning: "Still there? Your turn ends in under a minute.",
  unavailable: "The lock service cannot be reached. Trying again…",
  unauthorized: "Your sign-in has expired. Sign in again in another tab, or reload.",
  someone: "Someone",
  why: "Reason for taking over",
  edit: "Edit",
  wait: "Wait",
  stopWaiting: "Stop waiting",
  takeOver: "Take over",
  continueHere: "Continue here",
  keepEditing: "Keep editing",
  reload: "Reload",
  retry: "Try again",
  cancel: "Cancel",
  saving: "Saving…",
  restored: "Your unsaved changes are back in the form.",
  merged: "The form now has what was saved meanwhile.",
  refused: "Your last save was refused. Check the form, and save again.",
  unkept: "This browser cannot keep a draft. Save before you leave.",
  unfetched: "The saved record could not be read. Trying again…",
  foreign: "The saved record could not be compared with this form. It may be closed or gone, or you may be signed out.",
  reshaped: "The record has changed since this form was drawn. Reload to see it: what you typed is kept.",
  lossy: "The record has changed since this form was drawn. Reloading loses chosen files, passwords and an editor's text, so copy what you need first.",
  clash: "This was also changed by another save. Choose what to keep before you save.",
  leftover: "You changed this earlier. It is not in the form, and may not have been saved.",
  rows: "Rows",
  before: "Before your change",
  removed: "(removed)",
  yours: "Yours",
  theirs: "Saved",
  keepYours: "Keep yours",
  useTheirs: "Use the saved one",
  putBack: "Put it back",
  discard: "Discard",
  discardDraft: "Discard changes",
  empty: "(empty)",
  checked: "Ticked",
  unchecked: "Not ticked",
  holder: "{who} is editing",
  holderQueue: "{who} is editing, {count} waiting",
  unknown: "Status unknown",
};

/**
 * The texts, by lower-case language tag. Change them or add a language: what one lacks is in English.
 * @type {Record<string, Partial<Record<TextKey, string>>>}
 */
export const texts = {
  en: { ...english },
  zh: /** @satisfies {typeof english} */ ({
    claiming: "正在确认是否有人编辑…",
    held: "你正在编辑。",
    unconfirmed: "编辑已暂停。",
    busy: "{who} 正在编辑。",
    elsewhere: "你已在别处打开此记录。",
    waiting: "正在等待 {who} 完成编辑…",
    free: "现在可以编辑了。",
    lost: "{who} 已接管此记录。",
    broken: "{who} 结束了你的编辑。",
    moved: "你已在别处继续编辑。",
    expired: "页面失去连接期间，你的编辑权已过期。",
    idle: "长时间未操作，你的编辑权已释放。",
    released: "你未在编辑此记录。",
    error: "无法编辑此记录。",
    since: "开始于 {time}。",
    queue: "正在等待：{who}。",
    reason: "原因：“{reason}”",
    kept: "你输入的内容仍然保留。",
    stale: "页面加载后，记录可能已被修改。",
    warning: "还在吗？你的编辑权将在一分钟内释放。",
    unavailable: "无法连接锁服务，正在重试…",
    unauthorized: "登录已过期。请在其他标签页重新登录，或刷新页面。",
    someone: "其他人",
    why: "接管原因",
    edit: "编辑",
    wait: "排队等待",
    stopWaiting: "停止等待",
    takeOver: "接管",
    continueHere: "在此继续",
    keepEditing: "继续编辑",
    reload: "刷新",
    retry: "重试",
    cancel: "取消",
    saving: "正在保存…",
    restored: "已恢复你未保存的修改。",
    merged: "表单已更新为最新保存的内容。",
    refused: "上次保存未成功。请检查表单后重新保存。",
    unkept: "此浏览器无法保留草稿，请在离开前保存。",
    unfetched: "无法读取已保存的记录，正在重试…",
    foreign: "无法将已保存的记录与此表单比较。记录可能已关闭或删除，或你已退出登录。",
    reshaped: "表单显示后，记录已被修改。请刷新查看，你输入的内容会保留。",
    lossy: "表单显示后，记录已被修改。刷新会丢失已选的文件、密码和编辑器中的文字，请先复制需要的内容。",
    clash: "以下内容也被另一次保存修改了。请先选择保留哪一个，再保存。",
    leftover: "这是你之前的修改。它不在表单中，可能尚未保存。",
    rows: "明细行",
    before: "修改前",
    removed: "（已删除）",
    yours: "你的内容",
    theirs: "已保存的内容",
    keepYours: "保留你的内容",
    useTheirs: "使用已保存的内容",
    putBack: "放回表单",
    discard: "放弃",
    discardDraft: "放弃修改",
    empty: "（空）",
    checked: "已勾选",
    unchecked: "未勾选",
    holder: "{who} 正在编辑",
    holderQueue: "{who} 正在编辑，{count} 人等待",
    unknown: "状态未知",
  }),
};

/** The texts and formats of an element's language. @param {Element} element */
export function languageOf(element) {
  const given = attributeOf(element.closest("[lang]"), "lang") || document.documentElement.lang;
  const tag = attempt(() => Intl.getCanonicalLocales(given.replace("_", "-"))[0]) ?? "en";
  const words = { ...english, ...texts.en, ...texts[tag.split("-")[0]], ...texts[tag.toLowerCase()] };
  return {
    /** Values are isolated, so that a right-to-left name cannot reorder the sentence.
     * @param {TextKey} key @param {Record<string, string | number | undefined>} [values] */
    say: (key, values = {}) => words[key].replace(/\{(\w+)\}/g, (_, name) => `\u2068${values[name] ?? ""}\u2069`),
    /** @param {(Hold | Waiter)[]} people */
    names: (people) => new Intl.ListFormat(tag).format(people.map((p) => p.owner_name || p.owner || words.someone)) || words.someone,
    /** @param {string} time */
    clock(time) {
      const today = new Date(time).toDateString() === new Date().toDateString();
      return new Date(time).toLocaleString(tag, { timeStyle: "short", dateStyle: today ? undefined : "medium" });
    },
  };
}
