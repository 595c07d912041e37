import { type ToolTable, toolsNamed } from '../host.ts'

export const TOOLS: ToolTable = {
  ...toolsNamed('todo clarify', { access: 'read', passes: true }),
  ...toolsNamed(
    `read_file search_files read_terminal session_search skills_list skill_view web_search web_extract x_search
    vision_analyze video_analyze browser_navigate browser_snapshot browser_scroll browser_back browser_get_images
    browser_vision project_list kanban_list kanban_show kanban_attachments ha_get_state ha_list_entities
    ha_list_services feishu_doc_read feishu_drive_list_comments feishu_drive_list_comment_replies yb_query_group_info
    yb_query_group_members yb_search_sticker`,
    { access: 'read' },
  ),
  write_file: { access: 'write', file: 'path' },
  patch: { access: 'write', file: 'path', patch: 'patch' },
  ...toolsNamed('memory skill_manage image_generate video_generate project_create project_switch', { access: 'write' }),
  text_to_speech: { access: 'write', file: 'output_path' },
  ...toolsNamed('browser_click browser_type browser_press browser_dialog', { access: 'write', remote: true }),
  ...toolsNamed('yb_send_dm yb_send_sticker feishu_drive_add_comment feishu_drive_reply_comment', {
    access: 'write',
    remote: true,
    effects: ['publish'],
  }),
  send_chat_message: { access: 'write', remote: true, effects: ['publish'], readingActions: ['list'] },
  discord: {
    access: 'write',
    remote: true,
    effects: ['publish'],
    readingActions: ['fetch_messages', 'search_members'],
  },
  ...toolsNamed('terminal execute_code', { access: 'destructive', command: 'command' }),
  process: {
    access: 'destructive',
    command: 'data',
    language: 'input',
    readingActions: ['list', 'poll', 'log', 'wait'],
  },
  cronjob: {
    access: 'destructive',
    remote: true,
    readingActions: ['list'],
    startsSession: ({ action }) => action !== 'pause' && action !== 'remove',
  },
  kanban_create: { access: 'destructive', remote: true, startsSession: () => true },
  ...toolsNamed('discord_admin ha_call_service browser_console browser_cdp computer_use', {
    access: 'destructive',
    remote: true,
  }),
}
