/** Text that costs far more than a token for every four characters. The same seed gives the same text. */

import { createHash } from "node:crypto";

const CHINESE_WORDS =
	`我们 需要 检查 配置 文件 是否 正确 然后 重新 启动 服务 数据库 连接 失败 请求 超时 用户 权限 不足 的 了 在
	已经 修改 测试 通过 但是 性能 仍然 下降 因为 缓存 没有 更新 日志 显示 内存 泄漏 线程 阻塞 队列 版本 发布 之前 必须
	备份 迁移 脚本 接口 返回 错误 参数 类型 与 文档 不符 建议 先 回滚 再 排查 原因 磁盘 空间 即将 耗尽`.split(/\s+/);
const JAPANESE_WORDS =
	`設定を 確認して から サーバーを 再起動します データベースへの 接続に 失敗しました 原因は まだ 分かりません
	テストは すべて 成功した ので 変更を 反映して ください ログには 警告が 残っています 明日までに 修正する 予定です
	ファイルが 見つからない 場合は 管理者に 連絡し 権限を 見直す 必要があります`.split(/\s+/);

/** Faster than `dice`, which hashes for every throw. */
function xorshift(seed) {
	let state = createHash("sha256").update(String(seed)).digest().readInt32BE() | 1;
	const below = (limit) => {
		state ^= state << 13;
		state ^= state >>> 17;
		state ^= state << 5;
		return (state >>> 0) % limit;
	};
	return {
		below,
		pick: (choices) => choices[below(choices.length)],
		bytes: (length) => Buffer.from(Array.from({ length }, () => below(256))),
	};
}

const timestamp = (random) => new Date(Date.UTC(2025, 0) + random.below(2 ** 31) * 10).toISOString();

const LINES = {
	base64: (random) => random.bytes(57).toString("base64"),
	csv: (random) =>
		[
			random.below(1_000_000),
			timestamp(random).slice(0, 10),
			random.pick(["EUR", "USD", "JPY", "GBP"]),
			(random.below(10_000_000) / 100).toFixed(2),
			(random.below(2_000_000) / 10_000 - 100).toFixed(4),
			random.below(100),
		].join(","),
	hashes: (random) => `${random.bytes(32).toString("hex")}  dist/part-${random.below(1000)}.js`,
	cjk: (random) => {
		const words = random.pick([CHINESE_WORDS, CHINESE_WORDS, JAPANESE_WORDS]);
		const clause = () => Array.from({ length: 3 + random.below(5) }, () => random.pick(words)).join("");
		return `${clause()}${words === CHINESE_WORDS ? "，" : "、"}${clause()}。`;
	},
	logs: (random) =>
		[
			timestamp(random),
			random.pick(["INFO", "INFO", "WARN", "ERROR"]),
			`[worker-${random.below(32)}]`,
			`${random.pick(["GET", "POST", "PUT"])} /api/v2/${random.pick(["orders", "users", "jobs"])}/${random.below(100_000)}`,
			`status=${random.pick([200, 200, 404, 503])}`,
			`took=${random.below(5000)}ms`,
			`trace=${random.bytes(8).toString("hex")}`,
		].join(" "),
};

export const DENSE_KINDS = Object.keys(LINES);

/** About this many characters of one of `DENSE_KINDS`, between "<tag> begins" and "<tag> ends". The tag is the seed. */
export function dense(kind, characters, tag = kind) {
	const random = xorshift(tag);
	let body = "";
	while (body.length < characters) body += `${LINES[kind](random)}\n`;
	return `${tag} begins\n${body}${tag} ends`;
}
