"""Filler text for make_team.py, with the word statistics that a search index meets in real teams.

A few words are everywhere and most are rare. English verbs and nouns come in several forms, and the
long tail is identifiers and made-up names, of which a larger team has more.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Sequence


def words(text: str) -> list[str]:
    return text.split()


TOPICS = words("""
    deploy cache database migration payment invoice auth token queue retry timeout index schema
    release rollback logging metrics tracing gateway proxy cluster container pipeline review testing
    fixture bundle router storage backup search billing webhook scheduler worker config network
    memory lint api certificate session cookie replica partition consumer transaction deadlock
    latency throughput quota refund coupon inventory shipping catalog subscription notification
    email upload thumbnail locale timezone currency pagination permission audit encryption secret
    firewall ingress autoscaling dashboard alert incident failover snapshot compression socket
    streaming parser compiler dependency monorepo sandbox accessibility animation rendering
    hydration android ios kafka redis postgres kubernetes terraform graphql analytics export
""")
ENGLISH = words("""
    the a to of and in is for that it with on when not this as be are by or from we if at an each
    before after but so only then can must has was which every all one no its into than because
    while until never always should also more same other any new first last without between under
    still already once twice again instead however usually often slow stale missing invalid default
    shared local remote empty duplicate large small safe broken idle busy public private internal
    external optional manual automatic concurrent atomic temporary permanent partial unique stable
    flaky expensive cheap visible hidden unknown ready healthy unavailable asynchronous idempotent
    ran wrote written built sent kept lost found took held failure performance availability
""")
VERBS = words("""
    check use add remove return update verify avoid prefer change fail create delete load start
    restart call wait block lock unlock render parse validate reject accept expire refresh rotate
    evict flush fetch publish subscribe consume produce connect disconnect resolve compile install
    upgrade revert merge rebase import encode decode encrypt sign hash sort filter group count
    measure sample trace profile monitor report warn crash recover restore replicate migrate
    schedule cancel resume pause throttle limit scale drain mount attach allocate leak collect clean
    copy move rename replace insert append truncate convert normalize serialize format print match
    compare compute estimate charge reserve confirm approve deny grant revoke register configure
    enable disable ignore skip mock assert expect handle process dispatch forward redirect download
    store save open close listen poll notify invalidate generate require depend cause fix test
""")
NOUNS = words("""
    service request response error file branch value field client server build version team user
    input output path command result table column row query key record event message topic offset
    batch job task thread pool connection port host node pod image volume disk buffer stream packet
    header body payload endpoint route handler module package library function method class type
    object array string number flag option setting variable environment region zone bucket folder
    commit tag diff patch ticket owner customer account order cart product price discount balance
    address device browser page screen button form component style template layout view model state
    policy role scope claim signature credential password log metric span label threshold budget
    interval deadline window attempt exception warning stack heap cursor shard leader follower lease
    vendor partner tenant runbook outage regression benchmark contract constraint trigger sequence
""")
CHINESE_TOPICS = words("""
    部署 缓存 数据库 迁移 支付 发票 鉴权 令牌 队列 重试 超时 索引 发布 回滚 日志 监控 网关 代理
    集群 容器 流水线 评审 测试 存储 备份 搜索 计费 调度 配置 网络 证书 会话 副本 分区 事务 死锁
    延迟 限流 退款 优惠券 库存 物流 订阅 通知 上传 时区 分页 权限 审计 加密 防火墙 扩容 告警 故障
    快照 压缩 依赖 渲染 小程序 对账 灰度 熔断 降级 埋点 风控
""")
CHINESE = words("""
    的 在 了 是 和 不 时 会 要 后 需要 如果 之前 之后 因为 所以 但是 必须 可以 已经 同时 每次 导致
    检查 使用 保留 添加 删除 读取 写入 返回 更新 避免 服务 请求 响应 错误 文件 分支 变更 字段 客户端
    版本 团队 用户 失败 默认 问题 创建 加载 启动 重启 调用 等待 阻塞 解析 校验 拒绝 过期 刷新 轮换
    清理 拉取 消费 连接 断开 编译 安装 升级 合并 导入 导出 编码 签名 排序 过滤 统计 采样 排查 定位
    崩溃 恢复 同步 异步 取消 暂停 挂载 分配 泄漏 复制 替换 插入 转换 匹配 比较 计算 确认 审批 注册
    开启 关闭 忽略 跳过 处理 转发 下载 保存 监听 轮询 生成 修复 优化 接口 参数 结果 命令 路径 记录
    事件 消息 任务 线程 进程 端口 主机 节点 镜像 磁盘 内存 模块 函数 类型 对象 数组 字符串 变量 环境
    目录 提交 标签 工单 账号 订单 购物车 商品 价格 余额 地址 设备 浏览器 页面 按钮 表单 组件 模板
    状态 策略 角色 密码 指标 阈值 间隔 异常 堆栈 分片 租户 性能 并发 幂等 原子 临时 唯一 稳定 缓慢
    重复 无效 本地 远程 手动 自动 线上 高峰 原因 方案 影响 风险 步骤 建议 注意 发现 出现 超过 减少
""")
SYLLABLES = words("ba ce di fo gu ha je ki lo mu na pe qi ro su ta ve wi xo zu ar el in os ur")


def with_s(word: str) -> str:
    if word.endswith("y") and word[-2] not in "aeo":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def verb_forms(verb: str) -> list[str]:
    past = with_s(verb).removesuffix("s").removesuffix("e") + "ed"
    return [verb, with_s(verb), past, verb.removesuffix("e") + "ing"]


def rare_word(rng: random.Random) -> str:
    """Return an identifier, an error code or a made-up name."""
    verb, topic, noun = rng.choice(VERBS), rng.choice(TOPICS), rng.choice(NOUNS)
    return rng.choice(
        (
            f"`{verb}{topic.title()}{noun.title()}`",
            f"`{topic}_{noun}`",
            f"`{topic}.{noun}.{verb}`",
            f"E{rng.randrange(100_000):05}",
            *("".join(rng.choices(SYLLABLES, k=length)) for length in (3, 3, 4, 4)),
        )
    )


class Prose:
    """Sentences and pages whose word frequencies follow Zipf's law."""

    def __init__(self, rng: random.Random, scale: int, chinese: bool = False) -> None:
        self.rng = rng
        self.chinese = chinese
        self.topics = CHINESE_TOPICS if chinese else TOPICS
        if chinese:
            common, content = CHINESE[:23], [*CHINESE[23:], *CHINESE_TOPICS]
        else:
            verbs = (form for verb in VERBS for form in verb_forms(verb))
            common = ENGLISH[:50]
            content = [*ENGLISH[50:], *TOPICS, *NOUNS, *map(with_s, NOUNS), *verbs]
        rng.shuffle(content)
        # Heaps' law: a vocabulary grows with about the square root of the text.
        rare = [rare_word(rng) for _ in range(round(10_000 * math.sqrt(scale)))]
        self.words = [*common, *content, *rare]
        ranks = range(1, len(self.words) + 1)
        self.weights = list(itertools.accumulate((rank + 2) ** -1.2 for rank in ranks))

    def sentence(self, about: Sequence[str]) -> str:
        count = self.rng.randint(6, 14)
        chosen = self.rng.choices(self.words, cum_weights=self.weights, k=count)
        chosen.insert(self.rng.randrange(count), self.rng.choice(about))
        if self.chinese:
            return "".join(f" {w} " if w.isascii() else w for w in chosen).strip() + "。"
        text = " ".join(chosen)
        return f"{text[0].upper()}{text[1:]}."

    def body(self, about: Sequence[str], low: int, high: int) -> str:
        """Return Markdown with between `low` and `high` sections."""
        parts = [f"# {' '.join(about).title()}"]
        for _ in range(self.rng.randint(low, high)):
            parts.append(f"## {self.rng.choice(self.topics).title()}")
            parts.append(" ".join(self.sentence(about) for _ in range(4)))
            parts.append("\n".join(f"- {self.sentence(about)}" for _ in range(3)))
        return "\n\n".join(parts) + "\n"

    def subject(self) -> list[str]:
        return self.rng.sample(self.topics, 2)
