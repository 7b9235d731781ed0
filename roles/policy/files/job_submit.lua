-- Written by gpuyard. The rules are Python (core/policy/submit.py); this only carries fields there and back.

local TEXT = {
    "account", "default_account", "user_name", "qos", "extra", "features", "req_nodes", "exc_nodes",
    "tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task", "cpus_per_tres", "mem_per_tres",
}
local NUMBERS = {
    min_nodes = slurm.NO_VAL, max_nodes = slurm.NO_VAL, num_tasks = slurm.NO_VAL,
    ntasks_per_node = slurm.NO_VAL16, ntasks_per_tres = slurm.NO_VAL16, sockets_per_node = slurm.NO_VAL16,
    cpus_per_task = slurm.NO_VAL16, pn_min_cpus = slurm.NO_VAL16, shared = slurm.NO_VAL16,
    priority = slurm.NO_VAL, bitflags = -1, min_mem_per_node = -1, min_mem_per_cpu = -1,
}
-- Changing these later would get around the rules.
local FIXED = {"tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task"}

local function to_hex(text)
    return (text:gsub(".", function(byte) return string.format("%02x", byte:byte()) end))
end

local function from_hex(hex)
    return (hex:gsub("..", function(pair) return string.char(tonumber(pair, 16)) end))
end

local function fields_of(job, partitions)
    local fields = {}
    for _, name in ipairs(TEXT) do
        fields[name] = job[name]
    end
    for name, unset in pairs(NUMBERS) do
        if job[name] ~= nil and job[name] ~= unset then
            fields[name] = string.format("%.0f", job[name])
        end
    end
    local chosen, lists = "," .. (job.partition or "") .. ",", {}
    for name, partition in pairs(partitions) do
        if chosen:find("," .. name .. ",", 1, true) or (job.partition == nil and partition.flag_default == 1) then
            table.insert(lists, partition.nodes)
        end
    end
    fields.partition_nodes = table.concat(lists, ",")
    local reservation = job.reservation and slurm.reservations[job.reservation]
    fields.reservation_nodes = reservation and reservation.node_list
    return fields
end

local function ask(fields)
    local command, answer = {"/usr/local/sbin/gpuyard-submit"}, {}
    for name, value in pairs(fields) do
        if value ~= "" then
            table.insert(command, name .. "=" .. to_hex(value))
        end
    end
    local output = io.popen(table.concat(command, " "))
    if output then
        for name, value in output:read("*a"):gmatch("([%w_]+) (%x*)") do
            answer[name] = from_hex(value)
        end
        output:close()
    end
    return answer
end

function slurm_job_submit(job, partitions, uid)
    local answer = ask(fields_of(job, partitions))
    if not answer.accepted then
        slurm.log_user("%s", answer.refused or "gpuyard's rules did not answer. Ask an admin to run `gpuyard apply`.")
        return slurm.ERROR
    end
    if answer.notice then
        slurm.log_user("%s", answer.notice)
    end
    answer.accepted, answer.notice = nil, nil
    for name, value in pairs(answer) do
        if name:sub(1, 4) ~= "env_" then
            job[name] = NUMBERS[name] and tonumber(value) or value
        elseif job.script then
            job.environment[name:sub(5)] = value
        end
    end
    return slurm.SUCCESS
end

function slurm_job_modify(change, job, partitions, uid)
    for _, name in ipairs(FIXED) do
        if uid ~= 0 and change[name] ~= nil then
            slurm.log_user("A queued job's GPUs cannot be changed. Cancel it and submit it again.")
            return slurm.ERROR
        end
    end
    return slurm.SUCCESS
end

return slurm.SUCCESS
