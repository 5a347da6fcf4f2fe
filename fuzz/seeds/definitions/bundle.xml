<bundle-app xmlns="uri:oozie:bundle:0.2" name="b"><controls><kick-off-time>${start}</kick-off-time></controls>
<coordinator name="c${a}" critical="true" enabled="${bundle:conf('a')}"><app-path>/c</app-path></coordinator></bundle-app>
